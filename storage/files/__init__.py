"""Plain files on this machine: reading them, writing them, and the checkouts that hold them."""
