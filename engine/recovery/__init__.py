"""What happens after a failure or a crash: candidates, fixes, questions and clean-up."""
