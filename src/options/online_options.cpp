#include "stampede/online_options.hpp"

namespace stampede {

OptionTable<OnlineOptions> online_option_table() {
    return {option(&OnlineOptions::classes,
                   {"classes", "Online", "A,B,...", "All classes of the stream (0 and 1, or -1 and 1)"})};
}

}  // namespace stampede
