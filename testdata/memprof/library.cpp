// Allocates under hundreds of call stacks, through the templates of the standard library.
#include <functional>
#include <map>
#include <regex>
#include <string>
#include <vector>

extern "C" int __memprof_profile_dump();

namespace {
struct Index {
  std::map<std::string, std::vector<std::string>> words;
  void add(const std::string &word);
};

void Index::add(const std::string &word) { words[word + word + word].push_back(word); }
} // namespace

int main() {
  Index index;
  std::function<void(std::string, int)> grow = [&](std::string text, int depth) {
    index.add(text);
    if (depth > 0) {
      grow(text + "left side", depth - 1);
      grow(text + "right side", depth - 1);
    }
  };
  grow("root", 4);
  __memprof_profile_dump();
  grow("again", 5);
  return !std::regex_search("root left side", std::regex("(l[a-z]+|r.*t) +s(i|a){1,2}de"));
}
