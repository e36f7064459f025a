#define I (blockIdx.x * blockDim.x + threadIdx.x)
#define XY int x = I, y = blockIdx.y * blockDim.y + threadIdx.y

__global__ void gather(const float *table, const int *at, float *out) {
    out[I] = table[at[I]];  // fault
}
__global__ void sparse_rows(const int *starts, const int *columns, const float *values,
                            const float *v, float *out) {
    float sum = 0;
    for (int j = starts[I]; j < starts[I + 1]; ++j) {
        int column = columns[j];
        float value = values[j];
        sum += value * v[column];  // fault
    }
    out[I] = sum;
}
__global__ void rotate(const float *in, float *out, int w, float c, float s) {
    XY;
    out[y * w + x] = in[int(x * s + y * c) * w + int(x * c - y * s)];  // fault
}
__global__ void five_points(const float *in, float *out, int w) {
    XY;
    int i = y * w + x;
    out[i] = in[i - 1] + in[i + 1] + in[i - w] + in[i + w] - 4 * in[i];  // fault
}
__global__ void clamped_box(const float *in, float *out, int w, int h) {
    XY;
    float sum = 0;
    for (int dy = -1; dy <= 1; ++dy)
        for (int dx = -1; dx <= 1; ++dx)
            sum += in[min(max(y + dy, 0), h - 1) * w + min(max(x + dx, 0), w - 1)];  // fault
    out[y * w + x] = sum;
}
__global__ void any_radius(const float *in, float *out, int w, int r) {
    XY;
    float sum = 0;
    for (int dy = -r; dy <= r; ++dy)
        for (int dx = -r; dx <= r; ++dx) sum += in[(y + dy) * w + x + dx];  // fault
    out[y * w + x] = sum;
}
__global__ void fixed_pitch(const float *in, float *out) {
    XY;
    int i = y * 2048 + x;
    out[i] = in[i - 1] + in[i + 1] + in[i - 2048] + in[i + 2048];  // fault
}
__global__ void flat_launch(const float *in, float *out, int w) {
    int i = I;
    out[i] = in[i - 1] + in[i + 1] + in[i - w] + in[i + w];  // fault
}

__global__ void stream(const float *a, const float *b, float *c) { c[I] = a[I] + b[I]; }
__global__ void copy_2d(const float *in, float *out, int w) { XY; out[y * w + x] = in[y * w + x]; }
__global__ void along_a_row(const float *in, float *out) {
    int i = I;
    out[i] = in[i - 1] + in[i] + in[i + 1];
}
__global__ void two_halves(const float *in, float *out, int n) {
    int i = I;
    out[i] = in[i] + in[i + n];
}
__global__ void written_gather(float *table, const int *at) { table[I] = table[at[I]]; }
__global__ void written_patch(float *grid, int w) {
    XY;
    int i = y * w + x;
    grid[i] = grid[i - 1] + grid[i + 1] + grid[i - w] + grid[i + w];
}
__global__ void scatter(const float *in, const int *at, float *out) { out[at[I]] = in[I]; }
__global__ void whole_rows(const float *table, const int *ids, float *out, int width) {
    int i = I;
    out[i] = table[ids[i / width] * width + i % width];
}
__global__ void divided_index(const float *in, float *out, int d) { out[I] = in[int(I) / d]; }
__global__ void product(const float *a, const float *b, float *c, int n) {
    XY;
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += a[y * n + k] * b[k * n + x];
    c[y * n + x] = sum;
}
