/*
 * The subcommands. Each gets its own name in argv[0], and returns the exit status. main.c has their
 * table.
 */
#ifndef PM_COMMANDS_H
#define PM_COMMANDS_H

int pm_command_init(int argc, char **argv);
int pm_command_keygen(int argc, char **argv);
int pm_command_exec(int argc, char **argv);
int pm_command_detect(int argc, char **argv);
int pm_command_diagnose(int argc, char **argv);
int pm_command_verify(int argc, char **argv);
int pm_command_tokenize(int argc, char **argv);
int pm_command_serve(int argc, char **argv);
int pm_command_calibrate(int argc, char **argv);
int pm_command_info(int argc, char **argv);
int pm_command_export_vllm(int argc, char **argv);

#endif
