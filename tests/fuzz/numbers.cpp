// The number parser must agree with strtod to the bit.
#include "numbers.hpp"

#include "mutate.hpp"

namespace {

void check(std::string_view text) {
  const char* const end = text.data() + text.size();
  int64_t whole = 0;
  if (const char* stop = jaeda::parse_integer(text.data(), end, whole))
    fuzz::expect(whole == std::stoll(std::string(text.data(), stop)), "the integer that stoll gives");

  const std::string plain(text.substr(0, text.find_first_not_of("0123456789+-.eE")));
  char* wanted_stop;
  const double wanted = std::strtod(plain.c_str(), &wanted_stop);
  double value = 0;
  const char* const stop = jaeda::parse_number(text.data(), end, value);
  fuzz::expect((stop ? stop - text.data() : 0) == wanted_stop - plain.c_str(), "the end that strtod gives");
  if (!stop) throw std::invalid_argument("no number");
  fuzz::expect(std::memcmp(&value, &wanted, sizeof value) == 0, "the bits that strtod gives");
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> samples = {"258.15, 41.29]",
                                            "0.23600000143051147}",
                                            "-1.5e-7 and more",
                                            "9007199254740993",
                                            "4503599627370497.5",
                                            "9999999999999999999",
                                            "0.000001234567890123456789",
                                            "1.7976931348623158e308",
                                            "2.4703282292062327e-324",
                                            "9007199254740993." + std::string(800, '0') + "1",
                                            ".5",
                                            "+12.,      "};
  return fuzz::run(argc, argv, samples, {".", "e", "E-", "-", "000", "5", "99999999", "e22", "e-27"}, check);
}
