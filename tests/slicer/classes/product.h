// Inner loops, a local array, a helper that takes pointers, and two control functions.
#pragma once

#include <cmath>

inline double Inner(const double* row, const double* column, int count, int stride)
{
    double sum = 0.0;
    for (int k = 0; k < count; k++)
        sum += row[k] * column[k * stride];
    return sum;
}

class Product {
public:
    virtual ~Product() {}

    virtual void Multiply(int rows, int inner, int columns,
                          const double* a [[size("rows", "inner")]],
                          const double* b [[size("inner", "columns")]],
                          double* c [[size("rows", "columns")]])
    {
        kernel2D_Cells(rows, inner, columns, a, b, c);
    }

    virtual void Normalize(int rows, double* triples [[size("3 * rows")]])
    {
        kernel1D_Softmax(rows, triples);
    }

protected:
    void kernel2D_Cells(int rows, int inner, int columns, const double* a, const double* b,
                        double* c)
    {
        for (int i = 0; i < rows; i++)
            for (int j = 0; j < columns; j++)
                c[i * columns + j] = Inner(a + i * inner, &b[j], inner, columns);
    }

    void kernel1D_Softmax(int rows, double* triples)
    {
        for (int i = 0; i < rows; i++) {
            double raised[3], total = 0.0;
            for (int k = 0; k < 3; k++) {
                raised[k] = std::exp(triples[3 * i + k]);
                total += raised[k];
            }
            for (int k = 0; k < 3; k++)
                triples[3 * i + k] = raised[k] / total;
        }
    }
};
