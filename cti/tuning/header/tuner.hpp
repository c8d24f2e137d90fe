namespace detail {

inline std::string json_of(const std::string &text)
{
    std::string written = "\"";
    for (char letter : std::string(text.c_str())) {
        if (letter == '"' || letter == '\\')
            written += '\\';
        written += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
    return written + '"';
}

inline double median_of(std::vector<double> numbers)
{
    std::sort(numbers.begin(), numbers.end());
    return (numbers[numbers.size() / 2] + numbers[(numbers.size() - 1) / 2]) / 2;
}

} // namespace detail

// Settles on the fastest of the candidates for one device and size, by the program's own timings.
// They take turns, so that a slow moment hits all alike, and clear losers leave early. Each call
// does the real work once. Threads may share a tuner, and reports may come late.
class Tuner {
public:
    // A candidate is timed `rounds` times, after a first call that may include its compiling.
    explicit Tuner(const std::string &device, const Sizes &sizes = Sizes(), int rounds = 7)
        : device_(device), sizes_(detail::list_of(sizes)), rounds_(rounds < 1 ? 1u : unsigned(rounds))
    {
        const Choice choice = choose(device, sizes);
        for (const Configuration &candidate : choice.candidates)
            records_.push_back(Record{candidate, {}, false, false, nullptr});
        match_ = choice.match;
        review();
    }

    // Where the candidates come from, as `choose` tells it.
    Match match() const { return match_; }

    // False if the constraints allow none at these sizes, or all were rejected. What `next` gives
    // must then not be run.
    bool has_candidate() const
    {
        std::lock_guard<std::mutex> lock(mutex_);
        return match_ != Match::none && !leader().failure;
    }

    // The configuration for the next call. Once settled, it is always the best.
    Configuration next()
    {
        std::lock_guard<std::mutex> lock(mutex_);
        for (std::size_t step = 0; step < records_.size() && !is_settled_; step++) {
            const Record &record = records_[turn_++ % records_.size()];
            if (is_due(record))
                return record.candidate;
        }
        return leader().candidate;
    }

    // How long that call took. A time that is not above 0 and finite is ignored.
    void report(const Configuration &used, double seconds)
    {
        std::lock_guard<std::mutex> lock(mutex_);
        Record *record = record_of(used);
        if (is_settled_ || !record || !(seconds > 0 && seconds < 1e30))
            return;
        if (record->is_warm)
            record->seconds.push_back(seconds);
        record->is_warm = true;
        review();
    }

    enum class Failure { compile, runtime, correctness };

    // That call failed. Its configuration is not given again, unless all have failed.
    void reject(const Configuration &used, Failure why = Failure::runtime)
    {
        static const char *const words[] = {"compile", "runtime", "correctness"};
        std::lock_guard<std::mutex> lock(mutex_);
        if (Record *record = record_of(used))
            record->failure = words[static_cast<int>(why)];
        for (Record &record : records_)
            record.is_out = false;
        review();
    }

    // Calls `work` with the next configuration, and times it. It must wait for the device.
    template <class Work> void run(Work &&work)
    {
        const Configuration used = next();
        const auto start = std::chrono::steady_clock::now();
        work(used);
        report(used, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }

    bool is_settled() const
    {
        std::lock_guard<std::mutex> lock(mutex_);
        return is_settled_;
    }

    // So far.
    Configuration best() const
    {
        std::lock_guard<std::mutex> lock(mutex_);
        return leader().candidate;
    }

    // Forgets the times, as when the data have changed. Failures stand.
    void restart()
    {
        std::lock_guard<std::mutex> lock(mutex_);
        for (Record &record : records_) {
            record.seconds.clear();
            record.is_out = false;
        }
        review();
    }

    // The results as T4, for `cti results import`.
    std::string t4() const
    {
        std::lock_guard<std::mutex> lock(mutex_);
        std::ostringstream text;
        text.imbue(std::locale::classic());
        text.precision(9);
        text << "{\"schema_version\": \"1.0.0\", \"metadata\": {\"timeunit\": \"milliseconds\""
             << ", \"device_name\": " << detail::json_of(device_)
             << ", \"kernel_name\": " << detail::json_of(detail::name) << ", \"problem_size\": [";
        for (std::size_t at = 0; at < sizes_.size(); at++)
            text << (at ? ", " : "") << sizes_[at];
        text << "]}, \"results\": [";
        const char *separator = "\n";
        for (const Record &record : records_)
            if (record.failure || !record.seconds.empty()) {
                write(text << separator, record);
                separator = ",\n";
            }
        return text.str() + "\n]}\n";
    }

    // False if the file could not be written.
    bool write_t4(const std::string &path) const
    {
        std::ofstream file(path.c_str());
        file << t4();
        file.close();
        return !file.fail();
    }

private:
    struct Record {
        Configuration candidate;
        std::vector<double> seconds;
        bool is_warm, is_out;
        const char *failure;
    };

    bool is_due(const Record &record) const
    {
        return !record.failure && !record.is_out && record.seconds.size() < rounds_;
    }

    Record *record_of(const Configuration &used)
    {
        for (Record &record : records_)
            if (record.candidate.index == used.index)
                return &record;
        return nullptr;
    }

    // One that was ranked lower must be 2% faster to take the lead.
    const Record &leader() const
    {
        const Record *best = &records_.front();
        for (const Record &record : records_) {
            const bool are_timed = !record.seconds.empty() && !best->seconds.empty();
            const bool is_faster = are_timed && 1.02 * median(record) < median(*best);
            if (!record.failure && !record.is_out && (best->failure || best->is_out || is_faster))
                best = &record;
        }
        return *best;
    }

    // A clear loser is one whose three or more calls all took 1.25 times the leader's usual time.
    void review()
    {
        const Record &best = leader();
        std::size_t left = 0, due = 0;
        for (Record &record : records_) {
            if (record.seconds.size() >= 3 && best.seconds.size() >= 3) {
                const double least = *std::min_element(record.seconds.begin(), record.seconds.end());
                record.is_out = record.is_out || least > 1.25 * median(best);
            }
            left += !record.failure && !record.is_out;
            due += is_due(record);
        }
        is_settled_ = match_ == Match::none || due == 0 || (left == 1 && !best.seconds.empty());
    }

    static double median(const Record &record) { return detail::median_of(record.seconds); }

    static void write(std::ostream &text, const Record &record)
    {
        text << "{\"configuration\": " << record.candidate.json << ", \"objectives\": [\"time\"]"
             << ", \"invalidity\": \"" << (record.failure ? record.failure : "correct") << '"'
             << ", \"correctness\": " << (record.failure ? 0 : 1) << ", \"times\": {\"runtimes\": [";
        for (std::size_t at = 0; at < record.seconds.size(); at++)
            text << (at ? ", " : "") << 1e3 * record.seconds[at];
        text << "]}, \"measurements\": [";
        if (!record.failure)
            text << "{\"name\": \"time\", \"value\": " << 1e3 * median(record) << ", \"unit\": \"ms\"}";
        text << "]}";
    }

    Match match_;
    std::string device_;
    std::vector<long long> sizes_;
    std::size_t rounds_, turn_ = 0;
    std::vector<Record> records_;
    bool is_settled_ = false;
    mutable std::mutex mutex_;
};
