// The host's side of ISPC kernels. They work on the host's own memory, so there is little to do.
#ifndef CTI_ISPC_H
#define CTI_ISPC_H

#include "cti_common.h"

namespace cti::ispc {

using namespace common;

class Clock : public Times
{
    friend class Call;
    friend class Launch;
    double in_kernels_ = 0;
};

// Times a control function.
class Call
{
public:
    Call(Clock& clock, const char* name) : clock_(clock), name_(name), before_(clock.in_kernels_) {}
    ~Call() { clock_.record(name_, {clock_.in_kernels_ - before_}, started_); }

private:
    Clock& clock_;
    const char* name_;
    double before_, started_ = now_milliseconds();
};

// Times a kernel.
class Launch
{
public:
    explicit Launch(Clock& clock) : clock_(clock) {}
    ~Launch() { clock_.in_kernels_ += now_milliseconds() - started_; }

private:
    Clock& clock_;
    double started_ = now_milliseconds();
};

// A kernel cannot allocate, so a vector gets room before it, and its true size after it.
template <class T> class Growth
{
public:
    Growth(std::vector<T>& vector, size_t expected)
        : vector_(vector), count_(uint32_t(vector.size()))
    {
        vector.reserve(std::max(vector.capacity(), vector.size() + expected));
        vector.resize(vector.capacity());
    }

    uint32_t* count() { return &count_; }
    uint32_t capacity() const { return uint32_t(vector_.size()); }

    void finish(const char* name)
    {
        check_room(name, count_, vector_.size());
        vector_.resize(count_);
    }

private:
    std::vector<T>& vector_;
    uint32_t count_;
};

}  // namespace cti::ispc

#endif
