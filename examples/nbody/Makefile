CXXFLAGS = -O1 -Wall

nbody: main.cpp bodies.hpp
	$(CXX) $(CXXFLAGS) $< -o $@ -lOpenCL

# First: cti export nbody-advance --header
self_tuning: self_tuning.cpp bodies.hpp nbody_advance_tuning.hpp
	$(CXX) $(CXXFLAGS) $< -o $@ -lOpenCL
