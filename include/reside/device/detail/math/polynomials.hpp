// Minimax polynomials. Each is the P of its comment, and the error is that of the whole.
// scripts/make-math-tables writes this file.
#pragma once

#include <reside/device/detail/math/format.hpp>

namespace reside::detail::math {

/// e^r = 1 + r + r^2 P(r), for |r| up to ln(2) / 2.
RESIDE_DEVICE float exp_tail(float x) {
  constexpr float kTerms[] = {0x1.fffffap-2F, 0x1.555492p-3F, 0x1.555a26p-5F, 0x1.123988p-7F,
                              0x1.694cd2p-10F};
  return horner(x, kTerms);  // Error below 2^-28
}
RESIDE_DEVICE double exp_tail(double x) {
  RESIDE_COEFFICIENTS double kTerms[] = {
      0x1.000000000000ap-1,  0x1.55555555554fep-3,  0x1.55555555506acp-5,  0x1.1111111126b2ep-7,
      0x1.6c16c1847c94ap-10, 0x1.a01a012ffa329p-13, 0x1.a019994c13178p-16, 0x1.71df18b9a0df3p-19,
      0x1.28ae10fc979b5p-22, 0x1.ad93720b9f81fp-26};
  return horner(x, kTerms);  // Error below 2^-57
}

/// The same, with an error that is small beside e^r - 1.
RESIDE_DEVICE float expm1_tail(float x) {
  constexpr float kTerms[] = {0x1p-1F,        0x1.555554p-3F,  0x1.5554fp-5F,
                              0x1.111304p-7F, 0x1.6d4378p-10F, 0x1.9e1146p-13F};
  return horner(x, kTerms);  // Error below 2^-30
}
RESIDE_DEVICE double expm1_tail(double x) {
  RESIDE_COEFFICIENTS double kTerms[] = {0x1p-1,
                                         0x1.5555555555559p-3,
                                         0x1.555555555554dp-5,
                                         0x1.111111110f652p-7,
                                         0x1.6c16c16c1aa9dp-10,
                                         0x1.a01a01b00574dp-13,
                                         0x1.a01a018e4dad4p-16,
                                         0x1.71ddf808be8bep-19,
                                         0x1.27e5126fa529ep-22,
                                         0x1.af5f3a8d717d8p-26,
                                         0x1.1f1bd416e3d94p-29};
  return horner(x, kTerms);  // Error below 2^-61
}

/// 2^r = 1 + r P(r), for |r| up to 1/2.
RESIDE_DEVICE float exp2_tail(float x) {
  constexpr float kTerms[] = {0x1.62e43p-1F, 0x1.ebfbd8p-3F,  0x1.c6af76p-5F,
                              0x1.3b30ap-7F, 0x1.5f0b82p-10F, 0x1.3fa206p-13F};
  return horner(x, kTerms);  // Error below 2^-28
}
RESIDE_DEVICE double exp2_tail(double x) {
  RESIDE_COEFFICIENTS double kTerms[] = {
      0x1.62e42fefa39efp-1,  0x1.ebfbdff82c5a6p-3,  0x1.c6b08d704a12cp-5,  0x1.3b2ab6fb9fda6p-7,
      0x1.5d87fe789e96fp-10, 0x1.4309130f6cbdbp-13, 0x1.ffcbfc6685ee5p-17, 0x1.62bfc6596be6ap-20,
      0x1.b52522bc20bcdp-24, 0x1.e61d4332035bap-28, 0x1.e9731780488cp-32};
  return horner(x, kTerms);  // Error below 2^-57
}

/// cosh r = 1 + r^2 P(r^2), for |r| up to ln(2) / 2.
RESIDE_DEVICE float cosh_tail(float x) {
  constexpr float kTerms[] = {0x1p-1F, 0x1.5554e4p-5F, 0x1.6d5152p-10F};
  return horner(x, kTerms);  // Error below 2^-33
}
RESIDE_DEVICE double cosh_tail(double x) {
  RESIDE_COEFFICIENTS double kTerms[] = {0x1.000000000000bp-1, 0x1.5555555550259p-5,
                                         0x1.6c16c18542318p-10, 0x1.a0199781434fp-16,
                                         0x1.28af86d31b16bp-22};
  return horner(x, kTerms);  // Error below 2^-58
}

/// sinh r = r + r^3 P(r^2), likewise.
RESIDE_DEVICE float sinh_tail(float x) {
  constexpr float kTerms[] = {0x1.555556p-3F, 0x1.110fe2p-7F, 0x1.a28f3ep-13F};
  return horner(x, kTerms);  // Error below 2^-34
}
RESIDE_DEVICE double sinh_tail(double x) {
  RESIDE_COEFFICIENTS double kTerms[] = {0x1.5555555555559p-3, 0x1.111111110f652p-7,
                                         0x1.a01a01b0053f2p-13, 0x1.71ddf80a06f04p-19,
                                         0x1.af5f36d446a0ap-26};
  return horner(x, kTerms);  // Error below 2^-61
}

/// tanh r = r + r^3 P(r^2), likewise.
RESIDE_DEVICE float tanh_tail(float x) {
  constexpr float kTerms[] = {-0x1.55554ep-2F, 0x1.110c4cp-3F, -0x1.b830aap-5F, 0x1.3f130ap-6F};
  return horner(x, kTerms);  // Error below 2^-31
}
RESIDE_DEVICE double tanh_tail(double x) {
  RESIDE_COEFFICIENTS double kTerms[] = {
      -0x1.55555555554d6p-2, 0x1.111111110047ep-3, -0x1.ba1ba1a1dd032p-5,  0x1.664f400701c6fp-6,
      -0x1.226c8fd898f99p-7, 0x1.d6740a6a62842p-9, -0x1.7745925e2eea1p-10, 0x1.f3aed4d67f7ap-12};
  return horner(x, kTerms);  // Error below 2^-56
}

/// ln(1 + f) = f - f^2 / 2 + f^3 P(f), for 1 + f from sqrt(1/2) to sqrt(2).
RESIDE_DEVICE float log_tail(float x) {
  constexpr float kTerms[] = {0x1.555548p-2F,  -0x1.000008p-2F, 0x1.99a47ap-3F,
                              -0x1.555b92p-3F, 0x1.233ab8p-3F,  -0x1.fc3c88p-4F,
                              0x1.e6dfep-4F,   -0x1.dda796p-4F, 0x1.13ca2cp-4F};
  return horner(x, kTerms);  // Error below 2^-30
}
RESIDE_DEVICE double log_tail(double x) {
  RESIDE_COEFFICIENTS double kTerms[] = {
      0x1.555555555556bp-2, -0x1.ffffffffffe7bp-3, 0x1.9999999994d27p-3, -0x1.555555556b173p-3,
      0x1.249249276205dp-3, -0x1.fffffff3b4a8ep-4, 0x1.c71c702bf14bp-4,  -0x1.99999a9bb0949p-4,
      0x1.745d59172989fp-4, -0x1.5555778f2461bp-4, 0x1.3b0d73ea21623p-4, -0x1.2489388504d24p-4,
      0x1.116a2a755d803p-4, -0x1.00d09f08699aep-4, 0x1.dc974e71ae0d4p-5, -0x1.b451cfd9049a6p-5,
      0x1.bba035837017ap-5, -0x1.011516fb7cfcap-4, 0x1.d2f01bb30dd34p-5, -0x1.8e0327181159p-6};
  return horner(x, kTerms);  // Error below 2^-59
}

/// ln(1 + f) = f + f^2 P(f), for f from -1/4 to 1/2.
RESIDE_DEVICE float log1p_tail(float x) {
  constexpr float kTerms[] = {-0x1.fffffep-2F, 0x1.555558p-2F, -0x1.00010cp-2F, 0x1.999a0ep-3F,
                              -0x1.54ff32p-3F, 0x1.24094cp-3F, -0x1.0519c8p-3F, 0x1.e55b62p-4F,
                              -0x1.7db562p-4F, 0x1.3b6faap-5F};
  return horner(x, kTerms);  // Error below 2^-29
}
RESIDE_DEVICE double log1p_tail(double x) {
  RESIDE_COEFFICIENTS double kTerms[] = {
      -0x1.fffffffffffffp-2, 0x1.5555555555543p-2, -0x1.00000000002b7p-2, 0x1.999999999d7c9p-3,
      -0x1.55555555185f6p-3, 0x1.2492492228333p-3, -0x1.00000011115c4p-3, 0x1.c71c73435ecf7p-4,
      -0x1.999995c655352p-4, 0x1.745cd77c2c008p-4, -0x1.55554e8d0e4f3p-4, 0x1.3b198d63a8556p-4,
      -0x1.249e1e2c7a788p-4, 0x1.10ceab78b0d41p-4, -0x1.fdd76b89f4bccp-5, 0x1.e2b6c536eda18p-5,
      -0x1.d9d7e2bafa495p-5, 0x1.d02fea29a3b25p-5, -0x1.8289cb9742b42p-5, 0x1.b1f0c019de0d3p-6,
      -0x1.ccb5085f5229ap-8};
  return horner(x, kTerms);  // Error below 2^-59
}

/// atanh s = s + s^3 / 3 + s^5 P(s^2), for |s| up to 0.172.
RESIDE_DEVICE float atanh_tail(float x) {
  constexpr float kTerms[] = {0x1.999a02p-3F, 0x1.2451b6p-3F, 0x1.dfc6d8p-4F};
  return horner(x, kTerms);  // Error below 2^-36
}
RESIDE_DEVICE double atanh_tail(double x) {
  RESIDE_COEFFICIENTS double kTerms[] = {
      0x1.9999999999b3dp-3, 0x1.2492492456375p-3, 0x1.c71c722fc9181p-4, 0x1.745ce9086932ep-4,
      0x1.3b1f151f4d2c6p-4, 0x1.0f7c09016e1acp-4, 0x1.0e67ddecc0a52p-4};
  return horner(x, kTerms);  // Error below 2^-66
}

/// sin r = r + r^3 P(r^2), for |r| up to a little over pi / 4.
RESIDE_DEVICE float sin_tail(float x) {
  constexpr float kTerms[] = {-0x1.555544p-3F, 0x1.1106d6p-7F, -0x1.992462p-13F};
  return horner(x, kTerms);  // Error below 2^-27
}
RESIDE_DEVICE double sin_tail(double x) {
  RESIDE_COEFFICIENTS double kTerms[] = {-0x1.5555555555547p-3,  0x1.111111110f5cbp-7,
                                         -0x1.a01a019bbeecdp-13, 0x1.71de3531b3de8p-19,
                                         -0x1.ae5e3040063a2p-26, 0x1.5d83837e9da9bp-33};
  return horner(x, kTerms);  // Error below 2^-57
}

/// cos r = 1 - r^2 / 2 + r^4 P(r^2), likewise.
RESIDE_DEVICE float cos_tail(float x) {
  constexpr float kTerms[] = {0x1.55554ap-5F, -0x1.6c0c1ep-10F, 0x1.99e334p-16F};
  return horner(x, kTerms);  // Error below 2^-32
}
RESIDE_DEVICE double cos_tail(double x) {
  RESIDE_COEFFICIENTS double kTerms[] = {0x1.555555555554ap-5,  -0x1.6c16c16c14df7p-10,
                                         0x1.a01a019c5abd9p-16, -0x1.27e4f7cbccee6p-22,
                                         0x1.1ee9c217a6ea6p-29, -0x1.8f99257515d56p-37};
  return horner(x, kTerms);  // Error below 2^-63
}

/// r / tan r = 1 + r^2 P(r^2), likewise.
RESIDE_DEVICE float cot_tail(float x) {
  constexpr float kTerms[] = {-0x1.555556p-2F, -0x1.6c15f8p-6F, -0x1.158fb2p-9F, -0x1.b45b9cp-13F,
                              -0x1.b5f562p-16F};
  return horner(x, kTerms);  // Error below 2^-32
}
RESIDE_DEVICE double cot_tail(double x) {
  RESIDE_COEFFICIENTS double kTerms[] = {-0x1.5555555555555p-2,  -0x1.6c16c16c16de9p-6,
                                         -0x1.1566abbff798dp-9,  -0x1.bbd779493d2d4p-13,
                                         -0x1.66a8ed739b2f4p-16, -0x1.2281262771794p-19,
                                         -0x1.d6b572db80b43p-23, -0x1.7fe4f65c69f77p-26,
                                         -0x1.205abdfd70f62p-29, -0x1.6593adc64a2ap-32};
  return horner(x, kTerms);  // Error below 2^-62
}

/// asin s = s + s^3 P(s^2), for |s| up to 1/2.
RESIDE_DEVICE float asin_tail(float x) {
  constexpr float kTerms[] = {0x1.5555c8p-3F, 0x1.330206p-4F, 0x1.747b72p-5F, 0x1.8c415ap-6F,
                              0x1.5959aap-5F};
  return horner(x, kTerms);  // Error below 2^-27
}
RESIDE_DEVICE double asin_tail(double x) {
  RESIDE_COEFFICIENTS double kTerms[] = {
      0x1.555555555539p-3,  0x1.333333336e80fp-4, 0x1.6db6db427a4f8p-5,  0x1.f1c72c38fb342p-6,
      0x1.6e89f440197a7p-6, 0x1.1c6be1a687738p-6, 0x1.c6fdc1aaa5332p-7,  0x1.8ec2fca60444ep-7,
      0x1.abcf5cd7c4303p-8, 0x1.3ff4a990b2acep-6, -0x1.09d32833a132cp-6, 0x1.056d6c813a1d3p-5};
  return horner(x, kTerms);  // Error below 2^-55
}

/// atan t = t + t^3 P(t^2), likewise.
RESIDE_DEVICE float atan_tail(float x) {
  constexpr float kTerms[] = {-0x1.555512p-2F, 0x1.997b1ep-3F, -0x1.224ba2p-3F, 0x1.a01416p-4F,
                              -0x1.a43b3p-5F};
  return horner(x, kTerms);  // Error below 2^-27
}
RESIDE_DEVICE double atan_tail(double x) {
  RESIDE_COEFFICIENTS double kTerms[] = {
      -0x1.5555555555516p-2, 0x1.9999999991142p-3, -0x1.249249215de3bp-3, 0x1.c71c7090e8ec7p-4,
      -0x1.745cf4cb3976ep-4, 0x1.3b113dc14eecfp-4, -0x1.10f31f1da6304p-4, 0x1.dfe977c65de56p-5,
      -0x1.a39864e2a5774p-5, 0x1.56f5c01d1b1dfp-5, -0x1.c17fb6841076fp-6, 0x1.4b83dc72b9bd8p-7};
  return horner(x, kTerms);  // Error below 2^-57
}

/// erf x = x + x P(x^2), for |x| up to 7/8.
RESIDE_DEVICE float erf_tail(float x) {
  constexpr float kTerms[] = {0x1.06eba6p-3F,  -0x1.8127p-2F,  0x1.ce1fd2p-4F,
                              -0x1.b6e418p-6F, 0x1.4979b2p-8F, -0x1.440b16p-11F};
  return horner(x, kTerms);  // Error below 2^-26
}
RESIDE_DEVICE double erf_tail(double x) {
  RESIDE_COEFFICIENTS double kTerms[] = {
      0x1.06eba8214db69p-3,  -0x1.812746b0379fep-2,  0x1.ce2f21a0436e4p-4,  -0x1.b82ce312ae13ap-6,
      0x1.565bcd1292ecbp-8,  -0x1.c02db4805b15ep-11, 0x1.f9a32dd4fbc3ap-14, -0x1.f4d22d48d6d15p-17,
      0x1.b9d8f9d5f2e89p-20, -0x1.5e7dc9001ff25p-23, 0x1.eaeadab1421e3p-27, -0x1.f0df90df37493p-31};
  return horner(x, kTerms);  // Error below 2^-56
}

/// erf(7/8 + d) = 1 - 2^(P(d) - 2), until that rounds to 1.
RESIDE_DEVICE float erf_exponent(float x) {
  constexpr float kTerms[] = {-0x1.b0f18ep-3F, -0x1.c0c6b8p1F,  -0x1.3145aep0F, -0x1.14afc2p-4F,
                              0x1.08167cp-6F,  -0x1.7dcca8p-9F, 0x1.2a66dp-12F};
  return horner(x, kTerms);  // Error below 2^-28
}
RESIDE_DEVICE double erf_exponent(double x) {
  RESIDE_COEFFICIENTS double kTerms[] = {
      -0x1.b0f18be23024ep-3,  -0x1.c0c6c4d07eb02p1,   -0x1.31443efd0b817p0,
      -0x1.151f328d33fd9p-4,  0x1.0ba6adb242e1p-6,    -0x1.956c6098e70f8p-9,
      0x1.2fbf026f1c53fp-12,  0x1.66b49d7b5202cp-14,  -0x1.dc4c60feb74e6p-15,
      0x1.25a6cc899a3f3p-16,  -0x1.8313e1b080951p-19, -0x1.0f1f0ee6732e8p-22,
      0x1.993e6ebeeda97p-22,  -0x1.55289841ba075p-23, 0x1.78e284a840c31p-25,
      -0x1.2e99dee6fee19p-27, 0x1.5f8708bbf547fp-30,  -0x1.1852821e9c9efp-33,
      0x1.11894abbbff0bp-37,  -0x1.e8f60c4d3fc51p-43};
  return horner(x, kTerms);  // Error below 2^-58
}

}  // namespace reside::detail::math
