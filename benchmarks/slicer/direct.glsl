// What the peers of the generated shaders share. Both constants are tuned.
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const int ITEMS = 1;
layout(push_constant) uniform Arguments { int w, h; float a; };
