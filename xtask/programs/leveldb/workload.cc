// Fills a LevelDB in memory, and then looks keys up and scans ranges. Iterators, comparators,
// filters, caches and files are all reached through virtual calls. Usage: workload SEED ROUNDS
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>

#include "helpers/memenv/memenv.h"
#include "leveldb/db.h"
#include "leveldb/env.h"
#include "leveldb/filter_policy.h"

namespace {

const int kKeys = 40000;
uint64_t state;

uint32_t Random(uint32_t limit) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (state >> 33) % limit;
}

std::string Key() { return "user/" + std::to_string(Random(2 * kKeys)); }

void Check(const leveldb::Status &status) {
  if (status.ok() || status.IsNotFound()) return;
  std::fprintf(stderr, "%s\n", status.ToString().c_str());
  std::exit(1);
}

}  // namespace

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  state = std::strtoull(argv[1], nullptr, 10);
  leveldb::Options options;
  options.create_if_missing = true;
  options.env = leveldb::NewMemEnv(leveldb::Env::Default());
  options.filter_policy = leveldb::NewBloomFilterPolicy(10);
  // Nothing is compacted until it is asked for, so every run does the same work.
  options.write_buffer_size = 1 << 28;
  leveldb::DB *db;
  Check(leveldb::DB::Open(options, "/db", &db));
  for (int i = 0; i < kKeys; i++) {
    const std::string key = Key();
    Check(db->Put({}, key, std::string(10 + Random(40), 'v')));
    if (i == kKeys * 9 / 10) db->CompactRange(nullptr, nullptr);
  }

  uint64_t sum = 0;
  std::unique_ptr<leveldb::Iterator> cursor(db->NewIterator({}));
  for (int round = std::atoi(argv[2]) * 1000; round > 0; round--) {
    std::string value;
    Check(db->Get({}, Key(), &value));
    sum += value.size();
    cursor->Seek(Key());
    for (int left = Random(60); left > 0 && cursor->Valid(); left--, cursor->Next())
      sum += cursor->key().size() * cursor->value().size();
  }
  std::printf("%llu\n", static_cast<unsigned long long>(sum));
  cursor.reset();
  delete db;
}
