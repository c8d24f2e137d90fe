CC = gcc
CFLAGS = -O2

waves: main.o density.o
	$(CC) $^ -o $@ -lm
