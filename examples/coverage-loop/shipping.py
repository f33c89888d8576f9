"""What a parcel costs to send. The rarer a branch, the longer a random search needs to reach it."""


def price(grams: int, zone: int, coupon: int) -> int:
    cents = 350
    if grams > 2000:
        cents += (grams - 2000) // 10
    if zone >= 8:
        cents *= 2
        if grams > 4500:
            cents += 1500
    if grams < 50:
        cents -= 100
    if coupon == 987_654_321:  # No random search finds this one.
        cents = 0
    return cents
