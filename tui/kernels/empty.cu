// Its time is the floor under any kernel's: what launching and timing cost.
extern "C" __global__ void empty() {}
