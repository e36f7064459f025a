// A vector clock that is cheap to copy and to join: for each key, a time before which all is known.
// It is an immutable radix tree, and a join visits only the branches that its two sides do not share.
#pragma once
#include <cstdint>
#include <cstdlib>
#include <utility>

namespace emulator {

class Knowledge {
public:
    struct Node;

private:
    Node *root = nullptr;

    // The bits that all keys under a branch have in common. A leaf's `bit` is 0.
    static uint64_t above(uint64_t bit) { return bit ? ~(2 * bit - 1) : ~0ull; }
    Knowledge(uint64_t key, uint64_t bit, const Knowledge &low, const Knowledge &high);

public:
    Knowledge() = default;
    Knowledge(uint64_t key, uint64_t time);
    Knowledge(const Knowledge &);
    ~Knowledge();
    Knowledge &operator=(Knowledge other) {
        Node *old = root;
        return root = other.root, other.root = old, *this;
    }
    explicit operator bool() const { return root; }
    bool is(const Knowledge &other) const { return root == other.root; }
    uint64_t time_of(uint64_t key) const;
    Knowledge operator|(const Knowledge &) const;
    void operator|=(const Knowledge &other) {
        if (other.root && other.root != root) *this = *this | other;
    }
};

struct Knowledge::Node {
    uint64_t owners, key, bit, time;
    Knowledge low, high;

    // They come and go by the million, which is too much for malloc.
    static inline void *spare;
    static void *operator new(size_t size) { return spare ? std::exchange(spare, *(void **)spare) : malloc(size); }
    static void operator delete(void *node) { *(void **)node = std::exchange(spare, node); }
    static void release_spares() {
        while (spare) free(std::exchange(spare, *(void **)spare));
    }
};

inline Knowledge::Knowledge(uint64_t key, uint64_t time) : root(new Node{1, key, 0, time}) {}
inline Knowledge::Knowledge(uint64_t key, uint64_t bit, const Knowledge &low, const Knowledge &high)
    : root(new Node{1, key, bit, 0, low, high}) {}
inline Knowledge::Knowledge(const Knowledge &other) : root(other.root) {
    if (root) ++root->owners;
}
inline Knowledge::~Knowledge() {
    if (root && !--root->owners) delete root;
}

inline uint64_t Knowledge::time_of(uint64_t key) const {
    const Node *node = root;
    while (node && node->bit) node = (key & node->bit ? node->high : node->low).root;
    return node && node->key == key ? node->time : 0;
}

inline Knowledge Knowledge::operator|(const Knowledge &other) const {
    if (!root || root == other.root) return other;
    if (!other.root) return *this;
    const Node &wide = *root, &narrow = *other.root;
    if (wide.bit < narrow.bit) return other | *this;
    if (uint64_t apart = (wide.key ^ narrow.key) & above(wide.bit)) {
        uint64_t bit = 1ull << (63 - __builtin_clzll(apart));
        return wide.key & bit ? Knowledge(wide.key, bit, other, *this) : Knowledge(wide.key, bit, *this, other);
    }
    if (!wide.bit) return wide.time > narrow.time ? *this : other;
    Knowledge low = wide.low, high = wide.high;
    if (wide.bit == narrow.bit) low |= narrow.low, high |= narrow.high;
    else (narrow.key & wide.bit ? high : low) |= other;
    if (low.root == narrow.low.root && high.root == narrow.high.root) return other;
    return low.root == wide.low.root && high.root == wide.high.root ? *this : Knowledge(wide.key, wide.bit, low, high);
}

}  // namespace emulator
