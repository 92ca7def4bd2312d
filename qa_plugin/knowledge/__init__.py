"""Questions of a database: its values, logical forms, their SQL, and the worded answer."""
