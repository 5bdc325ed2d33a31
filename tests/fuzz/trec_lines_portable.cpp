// The same checks on the code that processors without SSE2 run.
#include <random>  // It looks at the macro too.
#undef __SSE2__
#include "trec_lines.cpp"
