"""Events, state and rules. Pure: time, ids and observations are passed in."""
