unsigned mix(unsigned rounds) {
  unsigned sum = 1;
  while (rounds--) sum = rounds % 97 ? sum ^ sum >> 3 : sum * 31 + rounds;
  return sum;
}
