CFLAGS = -O2

app: main.o kernels.o
	$(CC) $^ -o $@
