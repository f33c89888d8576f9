<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="(empty)"
	tests="8"
	failures="1"
	disabled="1"
	skipped="5"
	hostname=""
	time="0"
	timestamp="2026-12-26T10:17:11"
	>
	<testcase name="passes" classname="passes" time="0.00406262" status="run">
		<system-out></system-out>
	</testcase>
	<testcase name="missing" classname="missing" time="0" status="notrun">
		<skipped message="Unable to find executable"/>
		<system-out>Unable to find executable: no_such_program</system-out>
	</testcase>
	<testcase name="skips" classname="skips" time="0.0108203" status="notrun">
		<skipped message="SKIP_RETURN_CODE=77"/>
		<system-out></system-out>
	</testcase>
	<testcase name="skips_by_text" classname="skips_by_text" time="0.0057158" status="notrun">
		<skipped message="SKIP_REGULAR_EXPRESSION_MATCHED"/>
		<system-out>SKIP
</system-out>
	</testcase>
	<testcase name="off" classname="off" time="0" status="disabled">
		<system-out>Disabled</system-out>
	</testcase>
	<testcase name="needs_file" classname="needs_file" time="0" status="notrun">
		<skipped message="Required Files Missing"/>
		<system-out>Unable to find required file: nothing</system-out>
	</testcase>
	<testcase name="setup" classname="setup" time="0.00395874" status="fail">
		<failure message=""/>
		<system-out></system-out>
	</testcase>
	<testcase name="needs_setup" classname="needs_setup" time="0" status="notrun">
		<skipped message="Fixture dependency failed"/>
		<system-out>Failed test dependencies: setup</system-out>
	</testcase>
</testsuite>
