// How each class is used. Every function names a control function that it called.
#pragma once

#include "record.h"

#include "bounds.h"
#include "channels.h"
#include "diffusion.h"
#include "fade.h"
#include "hailstones.h"
#include "lanterns.h"
#include "packing.h"
#include "product.h"
#include "ranking.h"
#include "soften.h"
#include "sparks.h"
#include "summary.h"
#include "swarm.h"
#include "tally.h"

// A GPU fuses, divides and takes roots within a few units in the last place.
const double FLOATS = 2e-5, DOUBLES = 1e-12;
// A serial sum of many floats is itself this far from the true one.
const double SUMS = 2e-4;

// A second extent, which is 0 or 1 where the first is.
inline int beside(int n, int most) { return n < most ? n : most; }

inline const char* exercise(Fade& fade, int n, Record& record)
{
    auto voice = drawn<float>(n, 0, 1), track = drawn<float>(n, -1, 1, 2);
    fade.Mix(n, voice.data(), track.data());
    fade.m_offset = -3.0f;
    fade.Mix(n, voice.data(), track.data());
    record.add("track", track, FLOATS);
    return "Mix";
}

inline const char* exercise(Soften& soften, int w, Record& record)
{
    const int h = beside(w, 11);
    auto photo = drawn<float>(w * h, 0, 9), soft = drawn<float>(w * h, 0, 1, 2);
    soften.Reserve(w, h);
    soften.Filter(w, h, photo.data(), soft.data());
    record.add("soft", soft, FLOATS);
    return "Filter";
}

inline const char* exercise(Diffusion& diffusion, int nx, Record& record)
{
    const int ny = beside(nx, 5), nz = beside(nx, 4);
    auto heat = drawn<double>(nx * ny * nz, 0, 100);
    diffusion.Reserve(nx * ny * nz);
    diffusion.Advance(nx, ny, nz, 3, heat.data());
    record.add("heat", heat, DOUBLES);
    return "Advance";
}

inline const char* exercise(Summary& summary, int n, Record& record)
{
    auto readings = drawn<float>(n, 2, 5), centred = drawn<float>(n, 0, 1, 2);
    auto codes = drawn<int>(n, -40, 900, 3);
    for (int call = 0; call < 2; call++)
        summary.Describe(n, readings.data(), codes.data(), centred.data());
    record.add("centred", centred, SUMS);
    record.add<float>("sums", {summary.m_total, summary.m_mean}, SUMS);
    record.add<float>("ends", {summary.m_least, summary.m_most});
    record.add<int>("codes", {summary.m_lowestCode, int(summary.m_negatives), summary.m_codeSum});
    return "Describe";
}

inline const char* exercise(Bounds& bounds, int n, Record& record)
{
    auto points = drawn<float>(3 * n, 1, 3), matrix = drawn<float>(16, -1, 1, 2);
    std::vector<cti::float4> moved(n);
    std::memcpy((void*)&bounds.m_transform, matrix.data(), sizeof bounds.m_transform);
    bounds.Enclose(n, (const cti::float3*)points.data(), moved.data());
    record.add<float>("moved", moved.data(), n, FLOATS);
    record.add<float>("low", &bounds.m_low, 1, FLOATS);
    record.add<float>("high", &bounds.m_high, 1, FLOATS);
    record.add<float>("sum", &bounds.m_sum, 1, SUMS);
    return "Enclose";
}

inline const char* exercise(Swarm& swarm, int n, Record& record)
{
    auto v = drawn<float>(n + 9, -1, 1);
    std::vector<Bird> birds(n);
    for (int i = 0; i < n; i++)
        birds[i] = {v[i], float3(v[i + 1], v[i + 2], v[i + 3]),
                    float3(v[i + 4], v[i + 5], v[i + 6]), float2(v[i + 7], v[i + 8]), i % 3};
    swarm.m_weather = {2, float3(0.5f, -0.25f, 0.125f), 0.3f};
    swarm.m_roosts = {{float3(2, 3, 4), 9, 0}, {float3(-3, 2, 5), 7, 1}, {float3(4, 0, 2), 5, 0}};
    swarm.Fly(n, 0.5f, birds.data());
    for (const Bird& bird : birds) {
        record.add<float>("age", &bird.age, 1, FLOATS);
        record.add<float>("position", &bird.position, 1, FLOATS);
        record.add<float>("velocity", &bird.velocity, 1, FLOATS);
        record.add<float>("wings", &bird.wings, 1);
        record.add<int>("flock", &bird.flock, 1);
    }
    return "Fly";
}

inline const char* exercise(Sparks& sparks, int n, Record& record)
{
    auto frame = drawn<float>(n, 0, 1, 2000);
    sparks.Reserve(n);
    sparks.Remove(n, frame.data());
    std::vector<float> excess(n);
    for (const Sparks::Spark& spark : sparks.m_found)
        excess.at(spark.pixel) += spark.excess;
    record.add("frame", frame, FLOATS);
    record.add("excess", excess, FLOATS);
    record.add<size_t>("found", {sparks.m_found.size()});
    return "Remove";
}

inline const char* exercise(Ranking& ranking, int n, Record& record)
{
    auto scores = drawn<unsigned>(n, 0, 5000), gaps = drawn<unsigned>(n, 0, 9, 2);
    std::vector<uint2> table(n);
    ranking.Reserve(n);
    ranking.Order(n, scores.data(), table.data(), gaps.data());
    record.add<unsigned>("table", table.data(), n);
    record.add("gaps", gaps);
    return "Order";
}

inline const char* exercise(Packing& packing, int n, Record& record)
{
    auto values = drawn<int>(n, -99, 99), packed = drawn<int>(n, 500, 600, 2), running = packed;
    packing.Reserve(n);
    packing.Pack(n, values.data(), packed.data(), running.data());
    record.add("packed", packed);
    record.add("running", running);
    return "Pack";
}

inline const char* exercise(Hailstones& hailstones, int n, Record& record)
{
    using Report = Hailstones::Report;
    auto starts = drawn<uint32_t>(n, 0, 3000);
    std::vector<int> results(n);
    for (Report report : {Report::Steps, Report::Peak, Report::Score}) {
        hailstones.m_report = report;
        hailstones.Follow(n, starts.data(), results.data());
        record.add("results", results);
    }
    return "Follow";
}

inline const char* exercise(Channels& channels, int n, Record& record)
{
    auto samples = drawn<float>(n, 0, 1);
    channels.Grade(n, samples.data());
    record.add("samples", samples, FLOATS);
    return "Grade";
}

inline const char* exercise(Lanterns& lanterns, int n, Record& record)
{
    auto angles = drawn<float>(n, 0, 1), light = drawn<float>(n, 0, 1, 2);
    for (float& angle : angles) // So that no ray grazes a sphere, where rounding would decide.
        angle = std::floor(angle * 16) / 16;
    lanterns.m_spheres = {float4(-1, 0, 4, 0.6f), float4(1, 0, 5, 0.8f), float4(1, 0, 3, 0.3f)};
    lanterns.TraceBlock(n, angles.data(), light.data(), 2);
    record.add("light", light, FLOATS);
    return "TraceBlock";
}

inline const char* exercise(Product& product, int n, Record& record)
{
    const int inner = beside(n, 7), columns = 3;
    auto a = drawn<double>(n * inner, -1, 1), b = drawn<double>(inner * columns, -1, 1, 2);
    std::vector<double> c(n * columns);
    product.Multiply(n, inner, columns, a.data(), b.data(), c.data());
    record.add("product", c, DOUBLES);
    product.Normalize(n, c.data());
    record.add("shares", c, DOUBLES);
    return "Normalize";
}

inline const char* exercise(Tally& tally, int n, Record& record)
{
    auto levels = drawn<uint8_t>(n, 0, 256), inverted = drawn<uint8_t>(n, 0, 256, 2);
    for (int call = 0; call < 2; call++)
        tally.Count(n, levels.data(), inverted.data());
    record.add("counts", tally.m_counts);
    record.add("inverted", inverted);
    return "Count";
}
