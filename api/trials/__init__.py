"""Trials: choosing past failures, making them happen again, and trying fixes on them."""
