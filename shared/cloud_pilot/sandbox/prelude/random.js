// Math.random from the host's seed (sfc32). The engine's own generator would repeat, as all runs start from one image.

const randomState = new Uint32Array(4);

function randomWord() {
  const s = randomState;
  const word = (s[0] + s[1] + s[3]++) >>> 0;
  s[0] = s[1] ^ (s[1] >>> 9);
  s[1] = s[2] + (s[2] << 3);
  s[2] = ((s[2] << 21) | (s[2] >>> 11)) + word;
  return word;
}

Math.random = () => ((randomWord() >>> 5) * 2 ** 26 + (randomWord() >>> 6)) / 2 ** 53;
