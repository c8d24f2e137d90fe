enum class Match {
    device,   // It was tuned on a device of this name.
    model,    // On one of the same model, as an "A100-PCIE-40GB" is to an "A100-SXM4-80GB".
    fallback, // Only on others. These did best across them.
    none      // The constraints allow no configuration here at these sizes. It is the baseline.
};

struct Choice {
    Match match;
    std::string device;                    // where the candidates were tuned; empty for a fallback
    std::vector<long long> sizes;          // and at which sizes
    std::vector<Configuration> candidates; // at least one, the best first
};

namespace detail {

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// In lower case, and without punctuation. Drivers end a name with nulls.
inline std::vector<std::string> words_of(const std::string &text)
{
    std::vector<std::string> words(1);
    for (char letter : std::string(text.c_str())) {
        if (letter >= 'A' && letter <= 'Z')
            letter = static_cast<char>(letter - 'A' + 'a');
        if (is_digit(letter) || (letter >= 'a' && letter <= 'z') || (letter & 0x80))
            words.back() += letter;
        else if (!words.back().empty())
            words.emplace_back();
    }
    if (words.back().empty())
        words.pop_back();
    return words;
}

// The word with the most digits, such as "a100" or "3090". Memory and instruction sets are no model.
inline std::string model_of(const std::vector<std::string> &words)
{
    std::string model;
    long most = 0;
    for (const std::string &word : words) {
        const long digits = static_cast<long>(std::count_if(word.begin(), word.end(), is_digit));
        const bool is_memory = word.size() > 2 && word.compare(word.size() - 2, 2, "gb") == 0;
        if (digits > most && !is_memory && word.compare(0, 3, "avx") != 0) {
            model = word;
            most = digits;
        }
    }
    return model;
}

// 2 for the same name, 0 for another model, and for the same model the share of words in common.
inline double likeness(const std::vector<std::string> &wanted, const std::vector<std::string> &known)
{
    if (wanted == known)
        return 2;
    double common = 0;
    for (const std::string &word : known)
        common += std::find(wanted.begin(), wanted.end(), word) != wanted.end();
    const std::string model = model_of(known);
    if (model.empty() || model != model_of(wanted))
        return 0;
    return common / static_cast<double>(wanted.size() + known.size());
}

// In factors, not in differences: 3,000 is nearer to 4,096 than to 1,024.
inline double separation(const std::vector<long long> &wanted, const std::vector<long long> &known)
{
    double sum = 0;
    for (std::size_t at = 0; at < wanted.size(); at++)
        if (wanted[at] > 0)
            sum += known[at] > 0 ? std::fabs(std::log(double(wanted[at]) / double(known[at]))) : 1;
    return sum;
}

inline std::vector<Configuration> allowed_of(const Entry &entry, const std::vector<long long> &wanted)
{
    std::vector<double> sizes;
    for (std::size_t at = 0; at < wanted.size(); at++)
        sizes.push_back(double(wanted[at] > 0 ? wanted[at] : entry.sizes[at]));
    std::vector<Configuration> found;
    for (int index : entry.ranking)
        if (found.size() < most_candidates && is_allowed(index, sizes))
            found.push_back(configuration(index));
    return found;
}

} // namespace detail

// The candidates of the most alike device, at the nearest sizes, that the constraints allow.
inline Choice choose(const std::string &device, const Sizes &sizes = Sizes())
{
    const std::vector<std::string> words = detail::words_of(device);
    const std::vector<long long> wanted = detail::list_of(sizes);
    Choice best = {Match::none, "", {}, std::vector<Configuration>(1, configuration(0))};
    double most_alike = -1, nearest = 0;
    for (const detail::Entry &entry : detail::entries()) {
        const double alike = entry.device ? detail::likeness(words, detail::words_of(entry.device)) : 0;
        const double apart = detail::separation(wanted, entry.sizes);
        const bool is_better = alike > most_alike || (alike >= most_alike && apart < nearest);
        if (!is_better || (entry.device && alike <= 0))
            continue;
        const std::vector<Configuration> candidates = detail::allowed_of(entry, wanted);
        if (candidates.empty())
            continue;
        const Match match = !entry.device ? Match::fallback : alike > 1 ? Match::device : Match::model;
        best = Choice{match, entry.device ? entry.device : "", entry.sizes, candidates};
        most_alike = alike;
        nearest = apart;
    }
    return best;
}

// `device` is CL_DEVICE_NAME, the name in cudaDeviceProp or hipDeviceProp_t, or `cpu_name()`.
// It compares names, so call it once for each size and not for each launch.
inline Configuration select(const std::string &device, const Sizes &sizes = Sizes())
{
    return choose(device, sizes).candidates.front();
}

// This machine's processor, as CTI names it. Empty where the system does not tell.
inline std::string cpu_name()
{
    std::ifstream facts("/proc/cpuinfo");
    std::string line, brand, family, model;
    while (std::getline(facts, line) && !line.empty()) {
        const std::size_t colon = line.find(": ");
        const std::string key = line.substr(0, line.find('\t'));
        const std::string value = colon == std::string::npos ? "" : line.substr(colon + 2);
        if (key == "model name")
            brand = value;
        else if (key == "cpu family")
            family = value;
        else if (key == "model")
            model = value;
    }
    return family.empty() ? brand : brand + " (family " + family + ", model " + model + ")";
}
