// Runs generated classes beside their originals: all of them, or those that are named.
// cases.h includes their headers, and defines CASES as CASE(original, derived, (arguments)).
#include "exercises.h"

#include "cases.h"

#include <memory>
#include <string>

// Larger and smaller by turns, since one object serves them all.
const int SIZES[] = {0, 1, 257, 2, 31, 1000, 0, 256, 70001, 7};

template <class Original, class Derived>
bool agrees(const char* name, Original&& original, std::shared_ptr<Original> generated)
{
    size_t count = 0;
    for (int size : SIZES) {
        Record wanted, got;
        exercise(original, size, wanted);
        const char* control = exercise(*generated, size, got);
        float milliseconds[4] = {};
        dynamic_cast<Derived&>(*generated).GetExecutionTime(control, milliseconds);
        if (size >= 1000 && !(milliseconds[0] > 0)) {
            std::printf("%s ran no generated kernel\n", name);
            return false;
        }
        if (!got.agrees_with(wanted)) {
            std::printf("%s differs at size %d\n", name, size);
            return false;
        }
        count += got.values.size();
    }
    std::printf("%s agrees in %zu values\n", name, count);
    return true;
}

int main(int count, char** words)
{
    int differing = 0;
#define CASE(Original, Derived, arguments)                                                         \
    if (count == 1 || std::count(words + 1, words + count, std::string(#Original)))                \
        differing += !agrees<Original, Derived>(#Original, Original arguments,                     \
                                                Create##Derived arguments);
    CASES
    return differing != 0;
}
