// Texture and surface objects, of one or two dimensions.
#pragma once
#include <surface_types.h>
#include <texture_types.h>

template <class T> BUILT_IN T tex2D(cudaTextureObject_t texture, float x, float y) {
    double channels[4];
    emulator::sample(texture, x, y, channels);
    if constexpr (std::is_arithmetic_v<T>) {
        return channels[0];
    } else {
        decltype(T::x) parts[sizeof(T) / sizeof(T::x)];
        for (size_t i = 0; i < sizeof(T) / sizeof(T::x); ++i) parts[i] = channels[i];
        T texel;
        return __builtin_memcpy(&texel, parts, sizeof texel), texel;
    }
}
template <class T> BUILT_IN void tex2D(T *into, cudaTextureObject_t texture, float x, float y) { *into = tex2D<T>(texture, x, y); }
template <class T> BUILT_IN T tex1D(cudaTextureObject_t texture, float x) { return tex2D<T>(texture, x, 0.5f); }

template <class T>
BUILT_IN T surf2Dread(cudaSurfaceObject_t surface, int x, int y, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    if (mode == cudaBoundaryModeClamp) emulator::unsupported("a surface's clamping");
    T *at = (T *)emulator::surface_at(surface, x, y, sizeof(T), mode == cudaBoundaryModeTrap);
    return at ? *at : T{};
}
template <class T>
BUILT_IN void surf2Dread(T *into, cudaSurfaceObject_t surface, int x, int y, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    *into = surf2Dread<T>(surface, x, y, mode);
}
template <class T>
BUILT_IN void surf2Dwrite(T value, cudaSurfaceObject_t surface, int x, int y, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {
    if (mode == cudaBoundaryModeClamp) emulator::unsupported("a surface's clamping");
    if (T *at = (T *)emulator::surface_at(surface, x, y, sizeof(T), mode == cudaBoundaryModeTrap)) *at = value;
}
