from toedac.storage.queries import load_queries

SQL = load_queries("toedac.storage.space")
