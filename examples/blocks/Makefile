CFLAGS = -O2

blocks: blocks.c
