"""What failed, what was tried and how it went: classify, fingerprint, embed, recall, rank."""
