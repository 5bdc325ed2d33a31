#include "images.hpp"

NB_MODULE(image, module) {
  module.def("squared_errors", &jaeda::squared_errors);
  module.def("similarity_sums", &jaeda::similarity_sums);
  module.def("similarity_map", &jaeda::similarity_map);
  module.def("block_means", &jaeda::block_means);
  module.def("mixed_channels", &jaeda::mixed_channels);
}
