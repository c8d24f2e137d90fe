// What an object gave, to be compared with what another did; and the inputs for both.
#pragma once

#include <cmath>
#include <cstdio>
#include <cstring>
#include <vector>

struct Record {
    struct Value {
        const char* name;
        double number, tolerance;
    };
    std::vector<Value> values;

    // `T` is made of `Number`s. The tolerance is relative, and absolute below 1.
    template <class Number, class T>
    void add(const char* name, const T* items, size_t count, double tolerance = 0)
    {
        for (size_t i = 0; i < count * sizeof(T) / sizeof(Number); i++) {
            Number number;
            std::memcpy(&number, (const char*)items + i * sizeof number, sizeof number);
            values.push_back({name, double(number), tolerance});
        }
    }

    template <class T> void add(const char* name, const std::vector<T>& items, double tolerance = 0)
    {
        add<T>(name, items.data(), items.size(), tolerance);
    }

    bool agrees_with(const Record& original) const
    {
        if (values.size() != original.values.size()) {
            std::printf("%zu values, and not %zu\n", values.size(), original.values.size());
            return false;
        }
        for (size_t i = 0; i < values.size(); i++) {
            const Value &wanted = original.values[i], &got = values[i];
            double allowed = wanted.tolerance * std::fmax(std::fabs(wanted.number), 1);
            if (!(std::fabs(got.number - wanted.number) <= allowed)) {
                std::printf("%s, value %zu: %.17g, and not %.17g\n", got.name, i, got.number,
                            wanted.number);
                return false;
            }
        }
        return true;
    }
};

template <class T> std::vector<T> drawn(size_t count, double low, double high, unsigned seed = 1)
{
    std::vector<T> items(count);
    for (T& item : items) {
        seed = seed * 1664525u + 1013904223u;
        item = T(low + (high - low) * (seed >> 8) / (1 << 24));
    }
    return items;
}
