swarm: main.o kernels.o
	nvcc main.o kernels.o -o swarm

%.o: src/%.cu src/swarm.cuh
	nvcc -O2 -std=c++17 -Xcompiler -Wall -I src -DDAMPING=0.5f,ROUNDS=3 -c $< -o $@
