"""Tasks that an outside agent drives, while the engine keeps the evidence and the gate."""
