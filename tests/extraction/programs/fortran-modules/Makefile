app: main.o libmodel.a
	gfortran -O2 $^ -o $@

libmodel.a: kinds.o model.o
	ar rcs $@ $^

main.o: model.o
model.o: kinds.o

%.o: %.f90
	gfortran -O2 -c $<

%.o: %.F90
	gfortran -O2 -DDAMPED -DPASSES=6 -c $<
