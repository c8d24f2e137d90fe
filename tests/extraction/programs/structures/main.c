/* Data that no plain manifest can hold: rows, a list, statics, and a pointer to a function. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct grid {
    int rows, columns;
    double **cells;
    const char *label;
};

struct node {
    struct node *next;
    float weight;
    int visits;
};

static double damping = 1; /* Only main writes it. */
double table[256];

static void relax(struct grid *grid)
{
    static int passes;
    passes++;
    for (int i = 1; i < grid->rows; i++)
        for (int j = 1; j < grid->columns; j++)
            grid->cells[i][j] = damping * (grid->cells[i - 1][j] + grid->cells[i][j - 1]) +
                                table[(j + passes) % 256] + grid->label[1];
}

static double soften(double x)
{
    return sqrt(x + damping);
}

static double walk(struct node *node, double (*shape)(double))
{
    double sum = 0;
    for (; node; node = node->next) {
        sum += shape(node->weight);
        node->visits++;
    }
    return sum;
}

/* Counts from 1, and gives back a new block. */
static int *ranks(const float *one_based, int count)
{
    int *found = malloc(count * sizeof *found);
    for (int i = 1; i <= count; i++) {
        found[i - 1] = 0;
        for (int j = 1; j <= count; j++)
            found[i - 1] += one_based[j] < one_based[i];
    }
    return found;
}

int main(int count, char **words)
{
    struct grid grid = {300, 310, malloc(300 * sizeof(double *)), "plate"};
    struct node *first = NULL;
    float *scores = (float *)malloc(700 * sizeof *scores) - 1;
    double total = 0;
    damping = 0.25 * count;
    for (int i = 0; i < 256; i++)
        table[i] = i / 256.;
    for (int i = 0; i < grid.rows; i++)
        grid.cells[i] = calloc(grid.columns, sizeof(double));
    for (int i = 0; i < 60000; i++) {
        struct node *node = malloc(sizeof *node);
        *node = (struct node){first, (float)(i % 91), 0};
        first = node;
    }
    for (int i = 1; i <= 700; i++)
        scores[i] = (float)(i * 37 % 701);
    for (int round = 0; round < 600; round++) {
        relax(&grid);
        total += walk(first, count > 9 ? sqrt : soften);
        int *found = ranks(scores, 700);
        total += found[round];
        free(found);
    }
    printf("%.8g %.8g\n", total, grid.cells[299][309]);
    return 0;
}
