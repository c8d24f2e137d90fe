filters: main.c
	$(CC) -O2 main.c -o filters -lOpenCL
