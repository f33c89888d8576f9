<?xml version="1.0" encoding="UTF-8"?>
<testsuite version="3.0" name="CartTest" time="0.016" tests="1" errors="0" skipped="0" failures="1">
  <testcase name="broken" classname="CartTest" time="0.081">
    <failure message="no" type="org.opentest4j.AssertionFailedError"><![CDATA[org.opentest4j.AssertionFailedError: no
	at CartTest.broken(CartTest.java:2)
]]></failure>
    <rerunFailure message="no" type="org.opentest4j.AssertionFailedError">
      <stackTrace><![CDATA[org.opentest4j.AssertionFailedError: no
	at CartTest.broken(CartTest.java:2)
]]></stackTrace>
    </rerunFailure>
    <rerunFailure message="no" type="org.opentest4j.AssertionFailedError">
      <stackTrace><![CDATA[org.opentest4j.AssertionFailedError: no
	at CartTest.broken(CartTest.java:2)
]]></stackTrace>
    </rerunFailure>
  </testcase>
  <testcase name="adds" classname="CartTest" time="0.004"/>
  <testcase name="flaky" classname="CartTest" time="0.001">
    <flakyFailure message="expected: &lt;true&gt; but was: &lt;false&gt;" type="org.opentest4j.AssertionFailedError">
      <stackTrace><![CDATA[org.opentest4j.AssertionFailedError: expected: <true> but was: <false>
	at CartTest.flaky(CartTest.java:2)
]]></stackTrace>
    </flakyFailure>
  </testcase>
</testsuite>