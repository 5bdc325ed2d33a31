// The TREC scanner must stay in bounds, and agree with a plain split of each line.
#include "mutate.hpp"
#include "retrieval/trec.cpp"

namespace {

using jaeda::trec::Fault;

std::vector<std::vector<std::string>> lines_of(std::string_view text) {
  std::vector<std::vector<std::string>> lines(1);
  for (size_t at = 0; at < text.size(); ++at) {
    const auto blank = [&](size_t i) { return static_cast<unsigned char>(text[i]) <= ' '; };
    if (text[at] == '\n' || (text[at] == '\r' && text.substr(at, 2) != "\r\n")) lines.emplace_back();
    if (blank(at)) continue;
    if (at == 0 || blank(at - 1)) lines.back().emplace_back();
    lines.back().back() += text[at];
  }
  return lines;
}

size_t check_scan(std::string_view text, int columns, bool& accepted) {
  const jaeda::trec::Columns out = jaeda::trec::scan(text, columns);
  const auto lines = lines_of(text);
  const size_t scanned = out.fault == Fault::kNone ? lines.size() : out.line_count - 1;
  size_t record = 0, stretch = 0;
  for (size_t line = 0; line < scanned; ++line) {
    const auto& words = lines.at(line);
    if (words.empty() || words[0][0] == '#') continue;
    fuzz::expect(record < out.values.size() && words.size() >= size_t(columns),
                 "a record for each full line");
    stretch += out.offsets.at(stretch + 1) == int64_t(record);
    fuzz::expect(out.queries.at(out.owners.at(stretch)) == words[0], "the query of the first column");
    fuzz::expect(out.ids.get() + out.documents[record] == words[columns == 3 ? 1 : 2],
                 "the document of its column");
    char* rest;
    const double value = std::strtod(words[std::min(columns, 5) - 1].c_str(), &rest);
    fuzz::expect(*rest == 0, "a value that is a number throughout");
    fuzz::expect(out.values[record] == value && out.lines[record] == int(line + 1), "its value and line");
    ++record;
  }
  fuzz::expect(record == out.values.size(), "no other record");
  accepted |= out.fault == Fault::kNone;
  return out.fault == Fault::kNone ? record : SIZE_MAX;
}

void check(std::string_view text) {
  bool accepted = false, unused = false;
  const size_t cut = jaeda::trec::last_stretch(text);
  for (const int columns : {3, 4, 5, 6}) {
    const size_t records = check_scan(text, columns, accepted);
    if (records == SIZE_MAX) continue;
    const size_t parts =
        check_scan(text.substr(0, cut), columns, unused) + check_scan(text.substr(cut), columns, unused);
    fuzz::expect(parts == records, "a cut that loses no record");
  }
  if (!accepted) throw std::invalid_argument("no TREC file");
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> samples = {
      "301 0 CR93E-10279 0\n# comment\n301 0 CR93E-1282 1\r\n\n302\t0\t문서\t2.5",
      "q1 Q0 d1 1 12.5 tag\nq1 Q0 d2 2 -1e-3 tag and more\r\nq2\tQ0\td1\t1\t  -inf\ttag\n",
      "7 Q0 81 1 18.812000 bm25\n7 Q0 9 2 -123456.789012345 bm25\n7 Q0 65 3 .5 bm25\n8 Q0 6 1 25. bm25\n"
      "8 Q0 7 2 3 bm25\r\n8 Q0 5 3 0.23600000143051147 bm25\n8 Q0 4 4 1e999 bm25\n8\tQ0 3 5 -0.25 bm25\n"
      "# The last lines take a slower way, so these are here to keep the others on the quick one.\n"
      "# That is so for two windows of 64 bytes.\n",
      "a-long-query-name Q0 clueweb09-en0000-00-00000-and-more-than-32 1000 0.23600000143051147 bm25+rm3\n"
      "a-long-query-name Q0 d 1 1 t\ra-long-query-nama Q0 d 1 1 t\n"};
  return fuzz::run(argc, argv, samples,
                   {" ", "\t", "\n", "\r", "\r\n", "#", ".", "-", "inf", std::string(1, '\0')}, check);
}
