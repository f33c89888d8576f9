<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testcase name="adds" time="0.003310" classname="test"/>
	<testcase name="later" time="0.000778" classname="test" failure="not yet">
		<skipped type="todo" message="true"/>
		<failure type="testCodeFailure" message="not yet">
[Error [ERR_TEST_FAILURE]: not yet] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: not yet
      at TestContext.&lt;anonymous> (/project/a.test.js:2:58)
      at Test.runInAsyncScope (node:async_hooks:206:9)
      at Test.run (node:internal/test_runner/test:796:25)
      at Test.processPendingSubtests (node:internal/test_runner/test:526:18)
      at Test.postRun (node:internal/test_runner/test:889:19)
      at Test.run (node:internal/test_runner/test:835:12)
      at async Test.processPendingSubtests (node:internal/test_runner/test:526:7)
}
		</failure>
	</testcase>
	<testcase name="soon" time="0.000335" classname="test">
		<skipped type="todo" message="why"/>
	</testcase>
	<testcase name="off" time="0.000243" classname="test">
		<skipped type="skipped" message="true"/>
	</testcase>
	<testsuite name="cart" time="0.000955" disabled="0" errors="0" tests="1" failures="0" skipped="0" hostname="host">
		<testcase name="is empty" time="0.000363" classname="test"/>
	</testsuite>
	<testsuite name="list" time="0.000420" disabled="0" errors="0" tests="1" failures="0" skipped="0" hostname="host">
		<testcase name="is empty" time="0.000243" classname="test"/>
	</testsuite>
	<testcase name="adds" time="0.001958" classname="test"/>
	<!-- tests 7 -->
	<!-- suites 2 -->
	<!-- pass 4 -->
	<!-- fail 0 -->
	<!-- cancelled 0 -->
	<!-- skipped 1 -->
	<!-- todo 2 -->
	<!-- duration_ms 448.221902 -->
</testsuites>
