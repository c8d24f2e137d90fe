// Prints all that an object computes: the original class's, or with an argument the generated one's.
#include <cstdio>

#include HEADER

template <class Range>
void print(const char* name, const Range& values, size_t row = 1)
{
    size_t place = 0;
    for (const auto value : values)
        std::printf("%s_%zu %.17g\n", name, place++ % row, double(value));
}

int main(int count, char**)
{
    const auto object = count > 1 ? lab::FACTORY() : std::make_shared<lab::Corners>();
    for (const int n : {0, 1, 1301}) {
        std::vector<int> input(n);
        for (int i = 0; i < n; ++i)
            input[i] = i * 37 % 101 - 50;
        std::vector<double> output(40 * n), wide(32 * n), staged(n + 8), edges(8 * n);
        std::vector<float> narrow(32 * n), data(input.begin(), input.end());
        object->m_mixed[7] = {false, 3.25, {9, 8, 7}, lab::Kind::rare, -1, 300};
        object->Language(n, input.data(), output.data());
        object->Functions(n, narrow.data(), wide.data());
        const double mean = object->Stages(n, input.data(), staged.data());
        object->Host(n, data.data());
        object->Edges(n, input.data(), nullptr, edges.data());
        print("language", output, 40);
        print("narrow", narrow, 32);
        print("wide", wide, 32);
        print("staged", staged);
        print("data", data);
        print("edges", edges);
        print("sums", object->m_sums);
        print("bins", object->m_bins);
        const double members[] = {mean, double(object->m_range.high), double(object->m_any),
                                  double(object->m_all), double(object->m_bits), double(object->m_total)};
        print("member", members, 6);
        for (const auto& entry : object->m_entries)
            print("entry", std::vector<float>{float(entry.first), entry.second}, 2);
        for (const lab::Pair pair : object->m_pairs)
            print("pair", std::vector<int>{pair.key, pair.place}, 2);
    }
}
