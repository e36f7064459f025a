// Fetches as the CUDA programming guide's appendix on texture fetching defines them.
#include <cmath>
#include <cstring>
#include <initializer_list>

#include "inside.h"

namespace emulator {
namespace {

template <class T> double loaded(const char *at) {
    T value;
    return memcpy(&value, at, sizeof value), value;
}

double from_half(unsigned bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY) : exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

double channel_at(const Texture &texture, const char *at) {
    unsigned bytes = texture.channel_bytes;
    if (texture.kind == Texture::FLOAT) return bytes == 4 ? loaded<float>(at) : from_half(loaded<uint16_t>(at));
    bool is_signed = texture.kind == Texture::SIGNED;
    double value = bytes == 1   ? (is_signed ? loaded<int8_t>(at) : loaded<uint8_t>(at))
                   : bytes == 2 ? (is_signed ? loaded<int16_t>(at) : loaded<uint16_t>(at))
                                : (is_signed ? loaded<int32_t>(at) : loaded<uint32_t>(at));
    return texture.reads_float ? fmax(value / (ldexp(1, 8 * bytes - is_signed) - 1), -1) : value;
}

// -1 is outside. Only normalized coordinates can wrap or mirror.
long inside(const Texture &texture, double position, long size) {
    long at = fmax(fmin(position, 1e15), -1e15);
    if (texture.edge == Texture::BORDER) return at >= 0 && at < size ? at : -1;
    if (texture.edge == Texture::CLAMP || !texture.is_normalized) return at < 0 ? 0 : at < size ? at : size - 1;
    long period = texture.edge == Texture::WRAP ? size : 2 * size, phase = (at % period + period) % period;
    return phase < size ? phase : period - 1 - phase;
}

void add_texel(const Texture &texture, double x, double y, double weight, double *channels) {
    long column = inside(texture, x, texture.width), row = inside(texture, y, texture.height);
    if (!weight || column < 0 || row < 0) return;
    const char *at = texture.data + (row * texture.width + column) * texture.channels * texture.channel_bytes;
    for (unsigned i = 0; i < texture.channels; ++i) channels[i] += weight * channel_at(texture, at + i * texture.channel_bytes);
}

}  // namespace

void sample(uint64_t handle, float x, float y, double *channels) {
    last_place = CALLER;
    const Texture &texture = *(const Texture *)handle;
    double u = texture.is_normalized ? x * texture.width : x, v = texture.is_normalized ? y * texture.height : y;
    channels[0] = channels[1] = channels[2] = channels[3] = 0;
    if (!texture.is_linear) return add_texel(texture, floor(u), floor(v), 1, channels);
    double left = floor(u - 0.5), top = floor(v - 0.5);
    // The hardware keeps eight bits of each weight.
    double right = round((u - 0.5 - left) * 256) / 256, low = round((v - 0.5 - top) * 256) / 256;
    for (int i : {0, 1})
        for (int j : {0, 1}) add_texel(texture, left + i, top + j, (i ? right : 1 - right) * (j ? low : 1 - low), channels);
}

char *surface_at(uint64_t handle, int x_bytes, int y, size_t size, bool must_be_inside) {
    last_place = CALLER;
    const Texture &surface = *(const Texture *)handle;
    size_t row_bytes = size_t(surface.width) * surface.channels * surface.channel_bytes;
    if (x_bytes >= 0 && x_bytes + size <= row_bytes && unsigned(y) < surface.height) return surface.data + y * row_bytes + x_bytes;
    if (!must_be_inside) return nullptr;
    stop(FAULT, "uses byte %d of row %d of a surface that has %u rows of %zu bytes", x_bytes, y, surface.height, row_bytes);
}

}  // namespace emulator
