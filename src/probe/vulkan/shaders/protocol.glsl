// What the host and the shaders agree on. It is both GLSL and C++.

// Each shader's push constants.

struct StreamPush {
  uint quads;
  uint chunk_quads;
  uint passes;
  uint factor;
  uint zero;  // Hides from the compiler that all passes are the same.
};

struct StepPush {
  uint step;
};

struct FillPush {
  uint quads;
  uint seed;
};

struct PhasePush {
  uint seed;
  uint link;
  uint step;   // For a dispatch of one phase.
  uint steps;  // For a dispatch of all. With 0 it takes a census.
  uint chunks;
  uint chunk_quads;
  uint chunk_share;
  uint state_quads;
  uint state_share;
  uint on_chip;
  uint patience;  // The polls after which a wait ends.
  uint expected;  // The blocks with which a census is complete.
};

struct ConstantsPush {
  uint rounds;  // With 0 it puts out the elements.
  int repeat;
  int scale;
  uint flag;
};

// The values of Link and Streaming::Pattern.
const uint kLinkAll = 1;
const uint kLinkNeighbours = 2;
const uint kLinkSum = 3;
const uint kLinkHost = 4;
const uint kPatternRead = 0;
const uint kPatternChunks = 2;
const uint kPatternScale = 3;

// The mail starts with these words. A line for each block's flag follows, and then the messages.
const uint kMailCounter = 0;
const uint kMailStale = 32;
const uint kMailGaveUp = 33;
const uint kMailPresent = 34;
const uint kMailPolls = 35;
const uint kMailFlags = 64;
const uint kFlagWords = 32;
const uint kMostHaloWords = 256;

// The state that fits in the 32 KiB of an Apple GPU, beside a shader's other variables.
const uint kReservedSharedBytes = 256;
const uint kPortableKeptQuads = (32768 - kReservedSharedBytes) / 16;

const uint kChurnChains = 256;
const uint kChurnUnroll = 16;
