@echo off
rem Starts Pleach in WSL, with any arguments: its sandbox and its workspaces need Linux.
setlocal

rem Windows has wsl.exe even where no Linux is installed, so ask it to run something.
wsl.exe --exec true >nul 2>nul
if not "%errorlevel%"=="0" goto no_wsl

set "script="
for /f "usebackq delims=" %%p in (`wsl.exe --exec wslpath -a "%~dp0start.sh"`) do set "script=%%p"
if not defined script goto no_path

rem WSL starts in the current folder, which Pleach takes as the project.
wsl.exe --exec sh "%script%" %*
exit /b %errorlevel%

:no_wsl
>&2 echo error: on Windows, Pleach runs in WSL 2, and no Linux is installed there
>&2 echo   hint: run `wsl --install -d Debian` as administrator, and restart Windows.
>&2 echo         In Debian, run `sudo apt update`, then
>&2 echo         `sudo apt install python3-venv git bubblewrap`. Then run start.bat again.
goto stop

:no_path
>&2 echo error: WSL cannot reach the folder that holds start.bat
>&2 echo   hint: move it to a local drive, or unpack it inside WSL and run ./start.sh there

:stop
rem After a double click, the window would close before anyone had read it.
if "%~1"=="" pause
exit /b 2
