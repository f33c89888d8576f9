"""Templates: a fix that worked, with a slot where it held a thing that its failure named."""
