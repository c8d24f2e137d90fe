"""Writing code as text, for all the techniques that edit source."""
