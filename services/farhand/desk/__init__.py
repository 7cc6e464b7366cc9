"""Operations at the desk that belong to no one service."""
