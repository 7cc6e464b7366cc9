"""One process per bot. A connector translates and paces; it never decides who is trusted."""
