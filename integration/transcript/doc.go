// Package transcript makes session text for tests and benchmarks.
//
// [User], [Assistant], [Call] and [Result] build single lines for cases that
// should read like the story they tell. An [Author] writes seeded turns that
// look and compress like an agent's: prose, code, paths, hashes and Chinese.
//
// Every line ends with a newline, so a file is the sum of its lines.
package transcript
