"""PostgreSQL, through psycopg, as an ordinary user with no extension."""
