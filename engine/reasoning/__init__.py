"""Asking reasoners and coding agents. `toedac.reasoners` implements the two Protocols."""
