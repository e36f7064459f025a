// An asynchronous copy that the threads of a group share out, for libcu++ and cooperative groups.
#pragma once

namespace emulator {

template <class Size, class = void> constexpr size_t PROMISED_ALIGNMENT = 1;
template <class Size> constexpr size_t PROMISED_ALIGNMENT<Size, std::void_t<decltype(Size::align)>> = Size::align;

struct OneThread {
    static unsigned size() { return 1; }
    static unsigned thread_rank() { return 0; }
};

template <class Group, class Size> BUILT_IN void copy_together(const Group &group, void *to, const void *from, Size size) {
    size_t bytes = size, piece = PROMISED_ALIGNMENT<Size> > 4 ? PROMISED_ALIGNMENT<Size> : 4;
    for (size_t at = group.thread_rank() * piece; at < bytes; at += group.size() * piece) {
        size_t own = bytes - at < piece ? bytes - at : piece;
        copy_async((char *)to + at, (const char *)from + at, own, own, PROMISED_ALIGNMENT<Size>);
    }
}

}  // namespace emulator
